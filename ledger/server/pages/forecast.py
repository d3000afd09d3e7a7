"""The forecast page."""

from fastapi import APIRouter

router = APIRouter()
