"""What an output file keeps of where and when the visible input was taken."""
