"""What at least two other packages use."""
