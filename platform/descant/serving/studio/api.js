// Requests to the service. A refusal becomes an Error with the server's message and status.

export async function request(path, options = {}) {
  const key = sessionStorage.getItem("key");
  const response = await fetch(`/v1/${path}`, { ...options, headers: key ? { Authorization: `Bearer ${key}` } : {} });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `The server answered ${response.status}.`), { status: response.status });
}

export const get = async (path, options) => (await request(path, options)).json();

export function post(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  return get(path, { method: "POST", body });
}
