"""The question page."""

from fastapi import APIRouter

router = APIRouter()
