"""Looking at pages and colours, for the design tools."""
