"""Recipe `net`. Only `module`, `optimiser` and `fitting` need PyTorch."""
