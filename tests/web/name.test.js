// The pieces of long names.
import assert from "node:assert/strict";
import { test } from "node:test";

import { partsOf, shorterForms } from "../../web/engine/name";

test("a name loses its template arguments, and then its scopes", () => {
  for (const [name, bare, own] of [
    ["std::map<int, std::pair<A, B> >::find", "std::map<…>::find", "find"],
    ["ns::sort<std::less<int> >", "ns::sort<…>", "sort<…>"],
    ["Key<int>::operator<<", "Key<int>::operator<<", "operator<<"],
    ["a::f(b::C)::{lambda()#1}::operator()", null, "f(b::C)::{lambda()#1}::operator()"],
    ["<Vec<some::Item> as Drop>::drop", "<Vec<…> as Drop>::drop", "drop"],
    ["unclosed<bracket, and more", null, "unclosed<bracket, and more"],
  ]) {
    assert.deepEqual(shorterForms(name), [bare ?? name, own]);
    assert.equal(
      partsOf(name)
        .map((part) => part.text)
        .join(""),
      name,
    );
  }
});
