"""Links to the hubs of other machines, over the user's own SSH. Nothing that comes back is trusted."""
