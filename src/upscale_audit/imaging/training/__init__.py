"""Trains the card's network and the detector, with one loop and one export."""
