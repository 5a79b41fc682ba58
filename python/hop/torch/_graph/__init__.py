"""What the other parts know of Dynamo's graphs, and the tools with which they change one."""
