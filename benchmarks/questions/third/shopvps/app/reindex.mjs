// run by hand, with the shop's environment loaded
const { SEARCH_URL } = process.env;
const feed = await fetch(`http://127.0.0.1:${process.env.API_PORT}/feed`);
await fetch(`${SEARCH_URL}/indexes/items/documents`, {
  method: "POST",
  body: await feed.text(),
});
