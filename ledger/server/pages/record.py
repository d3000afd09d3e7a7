"""The record page."""

from fastapi import APIRouter

router = APIRouter()
