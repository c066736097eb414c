"""What MIR means at each point of the pipeline, and what each pass may assume and must deliver."""
