"""The simulator: runs the instructions' meanings on a batch of explicit waves, with numpy."""
