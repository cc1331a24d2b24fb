"""Takes the products of tiles to the cube core."""
