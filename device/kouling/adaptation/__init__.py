"""The robot's side of adaptation: choosing a speaker's bundle, and adapting while it listens."""
