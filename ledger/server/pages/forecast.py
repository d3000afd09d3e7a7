"""The forecast page."""

from fastapi import APIRouter

from ledger.server.pages import zone_choice

router = APIRouter()
router.include_router(zone_choice.router)
