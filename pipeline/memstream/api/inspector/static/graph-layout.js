// Where the graph's entities go. Pure.
//
// A user's graph is nearly a tree around its speakers, so it is laid out as one: a column for each step from the
// root and a row for each leaf. No two entities can then overlap, and the same edges always give the same picture.

/** Entities by name with a `column` and a `row`, and one link for each ordered pair that has edges. */
export function layOut(edges) {
  const entities = new Map();
  const links = new Map();

  function entity(name, type) {
    if (!entities.has(name)) entities.set(name, { name, type, stated: 0, neighbours: new Set(), children: [] });
    return entities.get(name);
  }

  for (const edge of edges) {
    const [from, to] = [entity(edge.subject, edge.subject_type), entity(edge.object, edge.object_type)];
    const pair = JSON.stringify([from.name, to.name]);
    from.stated += 1;
    from.neighbours.add(to);
    to.neighbours.add(from);
    if (!links.has(pair)) links.set(pair, { from, to, relations: new Set() });
    links.get(pair).relations.add(edge.relation);
  }

  let rows = 0;

  function placeRows(node) {
    node.children.forEach(placeRows);
    node.row = node.children.length ? (node.children[0].row + node.children.at(-1).row) / 2 : rows++;
  }

  for (const root of [...entities.values()].sort((one, other) => other.stated - one.stated)) {
    if ("column" in root) continue;
    root.column = 0;
    const reached = [root];
    for (const node of reached) {
      node.children = [...node.neighbours].filter((each) => !("column" in each));
      for (const child of node.children) child.column = node.column + 1;
      reached.push(...node.children);
    }
    placeRows(root);
  }
  const columns = Math.max(...[...entities.values()].map(({ column }) => column)) + 1;
  return { entities: [...entities.values()], links: [...links.values()], rows, columns };
}
