// Ids are compared exactly, so two that differ must not look the same.

import { h } from "./dom.js";

const SPACE = "␣";
// A single space between two words can be seen as it is. Other blanks and controls cannot.
const UNSEEN = /^ +| +$| {2,}|[^\S ]|[\p{C}\p{Default_Ignorable_Code_Point}␣⟨]/gu;

const spelled = (found) =>
  found[0] === " "
    ? SPACE.repeat(found.length)
    : `⟨U+${found.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`;

export const visibleId = (id) => id.replace(UNSEEN, spelled);

export const idText = (id) => h("bdi.id", visibleId(id));

/** What was probably meant by an id that was pasted with something invisible. */
export const tidiedId = (id) =>
  id
    .replace(/\s+/g, " ")
    .replace(/[\p{C}\p{Default_Ignorable_Code_Point}]/gu, "")
    .trim();
