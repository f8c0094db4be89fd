"""What the host and the robot must agree on: front end, file formats and command sets."""
