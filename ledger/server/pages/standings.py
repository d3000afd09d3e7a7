"""The standings page."""

from fastapi import APIRouter

router = APIRouter()
