// The official TypeScript clients: lists the tools, makes some calls, and prints what came back.
// Given `cookie`, it goes through OAuth first, and plays the person who is signed in.
const { sdk, mode, url, key, cookie, command, args, calls } = JSON.parse(process.argv[2]);
const parts = sdk === 1
  ? ["index", "streamableHttp", "stdio", "auth"].map(name => `@modelcontextprotocol/sdk/client/${name}.js`)
  : ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"];
const { Client, StreamableHTTPClientTransport, StdioClientTransport } =
  Object.assign({}, ...await Promise.all(parts.map(name => import(name))));

const kept = {};
const authProvider = cookie && {
  redirectUrl: "http://localhost:1/callback",
  clientMetadata: { client_name: "TypeScript", redirect_uris: ["http://localhost:1/callback"] },
  async redirectToAuthorization(address) {
    const [, ticket] = (await (await fetch(address, { headers: { cookie } })).text()).match(/name="ticket" value="(\w+)"/);
    const body = new URLSearchParams({ ticket, decision: "approve", scope: "write" });
    const reply = await fetch(address, { method: "POST", headers: { cookie }, body, redirect: "manual" });
    kept.callback = new URL(reply.headers.get("location")).searchParams;
  },
};
for (const name of cookie ? ["ClientInformation", "Tokens", "CodeVerifier", "DiscoveryState"] : []) {
  authProvider[`save${name}`] = value => { kept[name] = value; };
  authProvider[name[0].toLowerCase() + name.slice(1)] = () => kept[name];
}

const transport = () => url
  ? new StreamableHTTPClientTransport(new URL(url), cookie ? { authProvider } : { requestInit: { headers: { "x-api-key": key } } })
  : new StdioClientTransport({ command, args, env: process.env });
const newClient = () => new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });

if (cookie) {
  const first = transport();
  await newClient().connect(first).catch(error => { if (!kept.callback) throw error; });
  await first.finishAuth(sdk === 1 ? kept.callback.get("code") : kept.callback);
  // As if an hour had passed, so that it has to refresh.
  kept.Tokens.access_token = "tka_expired";
}
const client = newClient();
await client.connect(transport());
const { tools } = await client.listTools();
const results = [];
for (const [name, values] of calls) results.push(await client.callTool({ name, arguments: values }));
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion?.(), tools: tools.map(tool => tool.name), results }));
await client.close();
