"""The organise page."""

from fastapi import APIRouter

router = APIRouter()
