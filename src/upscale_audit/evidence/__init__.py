"""What the claim tests stand on: strategies, oracles, measurements and the users' files."""
