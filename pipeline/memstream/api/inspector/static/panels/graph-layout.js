// Where the graph's entities go. Pure.
//
// A user's graph is nearly a tree around its speakers, so it is laid out as one: a column for each step from the
// root and a row for each leaf. No two entities can then overlap, and the same edges always give the same picture.

/** Entities with a `column` and a `row`, and one link for each ordered pair that has edges. */
export function layOut(edges) {
  const entities = new Map();
  const links = new Map();

  // By id, because two entities may share a name.
  function entity(edge, end) {
    const [id, name, type] = [edge[`${end}_id`], edge[end], edge[`${end}_type`]];
    if (!entities.has(id)) entities.set(id, { id, name, type, stated: 0, neighbours: new Set(), children: [] });
    return entities.get(id);
  }

  for (const edge of edges) {
    const [from, to] = [entity(edge, "subject"), entity(edge, "object")];
    const pair = `${from.id} ${to.id}`;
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
