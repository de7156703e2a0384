"""From raw records to labels."""
