"""What the drawing asks for: laminate codes, plans and the tables that they come in."""
