"""The mathematics: the data container, losses, penalties, uncertainty sets, and one file per formulation."""
