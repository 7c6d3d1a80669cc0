"""Reading a video and its markers, and fitting a plan to them."""
