"""A session that this process drives: its queue, its turns and its hold on a host."""
