// From an address that names no file to the console, which explains it or, if only its # was escaped, opens it.
// Only the browser knows under which path a proxy serves the ledger, so the server cannot redirect.

const root = location.href.lastIndexOf("/console/") + "/console/".length;
const rest = location.href.slice(root).replace(/%(?:25)*(23|2F)/gi, (_, code) => decodeURIComponent(`%${code}`));
location.replace(location.href.slice(0, root) + (rest.startsWith("#") ? rest : "#/missing"));
