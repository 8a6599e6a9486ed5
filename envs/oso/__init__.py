"""OSO: two players write O and S on a grid, and each O-S-O earns a point and a move."""
