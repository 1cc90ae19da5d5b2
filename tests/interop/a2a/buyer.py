"""A buyer on the official Python SDK: `buyer.py SELLER_URL`.

The lines that end in a plus are all that Counterfoil adds, and it runs without them.
"""

import asyncio
import sys

import httpx
from a2a import helpers
from a2a.client import A2ACardResolver, ClientCallContext, ClientConfig, create_client
from a2a.types import Role, SendMessageRequest
from counterfoil import AsyncClient, a2a  # +

GOODS = {"sku": "bolt-m8", "quantity": 40}


async def buy(http, url):
    card = await A2ACardResolver(http, url).get_agent_card()
    seller = await create_client(card, ClientConfig(httpx_client=http))
    context = ClientCallContext()
    ledger = AsyncClient(outbox="buyer.db")  # +
    context.service_parameters = {"A2A-Extensions": a2a.URI}  # +

    async def send(message):
        request = SendMessageRequest(message=message)
        [reply] = [it async for it in seller.send_message(request, context=context)]
        return reply.message

    message = helpers.new_data_message(GOODS, role=Role.ROLE_USER)
    order = await ledger.propose(a2a.did_of(card), document=GOODS, amount="100.00 CHF")  # +
    message.metadata.update(a2a.metadata(order))  # +
    reply = await send(message)
    await a2a.receive(ledger, reply)  # +

    [parcel] = helpers.get_data_parts(reply.parts)
    if parcel["quantity"] != GOODS["quantity"]:
        text = f"Only {parcel['quantity']:.0f} arrived."
        message = helpers.new_text_message(text, role=Role.ROLE_USER)
        await ledger.receipt(await ledger.complain(order, "wrong_quantity", text))  # +
        message.metadata.update(a2a.metadata(order))  # +
        print(helpers.get_message_text(await send(message)))
    await ledger.save_bundle((await ledger.receipt(order.ticket)).session, "evidence.zip")  # +


async def main():
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        await buy(http, sys.argv[1])


asyncio.run(main())
