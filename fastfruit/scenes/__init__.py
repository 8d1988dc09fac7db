"""A seeded 3D renderer with exact truth, for the demo, the tests and training."""

from fastfruit.scenes.greenhouse import greenhouse
from fastfruit.scenes.orchard import Canopy, orchard
from fastfruit.scenes.plants import SceneFruit, apple, leaves
from fastfruit.scenes.scene import Light, Scene
from fastfruit.scenes.tree_fruit import tree_fruit
from fastfruit.scenes.vegetables import vegetable
from fastfruit.scenes.view import FruitTruth, View

__all__ = [
    "Canopy",
    "FruitTruth",
    "Light",
    "Scene",
    "SceneFruit",
    "View",
    "apple",
    "greenhouse",
    "leaves",
    "orchard",
    "tree_fruit",
    "vegetable",
]
