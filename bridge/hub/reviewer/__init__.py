"""The reviewer of `auto` mode: a small model that answers permission cards before a person is asked."""
