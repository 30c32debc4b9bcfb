// The OpenAPI document as a page, with nothing from other sites.

const { paths, components } = await (await fetch("/openapi.json")).json();
const add = (parent, kind, textContent) => parent.appendChild(Object.assign(document.createElement(kind), { textContent }));
const schemaOf = (body) => components.schemas[Object.values(body?.content ?? {})[0]?.schema?.$ref?.split("/").pop()];

for (const [path, methods] of Object.entries(paths)) {
  for (const [method, route] of Object.entries(methods)) {
    const card = Object.assign(add(document.body, "section"), { className: "card route" });
    add(card, "h2", `${method.toUpperCase()} ${path}`);
    add(card, "div", route.description);
    const { properties = {}, required = [] } = schemaOf(route.requestBody) ?? {};
    const queries = (route.parameters ?? []).filter((each) => each.in === "query").map((each) => [`?${each.name}`, each.schema]);
    for (const [name, field] of [...Object.entries(properties), ...queries]) {
      const row = add(card, "div");
      add(row, "code", name);
      row.append(required.includes(name) ? " (required) " : "default" in field ? ` (${field.default}) ` : " ", field.description ?? "");
    }
    const [status, answer] = Object.entries(route.responses)[0];
    add(card, "div", `Answers ${status}` + (schemaOf(answer) ? ` with ${Object.keys(schemaOf(answer).properties).join(", ")}.` : "."));
  }
}
