"""The acoustic model: units, tied states, Gaussians, the network, and forced alignment."""
