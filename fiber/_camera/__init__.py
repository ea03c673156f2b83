"""From the camera's pixels to the table: the rosette, the frame and the area that counts."""
