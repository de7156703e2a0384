"""Who is lying: judges score labels, and a chain for each teacher weighs the scores."""
