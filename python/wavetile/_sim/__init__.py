"""Builds and runs other people's Ascend C on the simulator."""
