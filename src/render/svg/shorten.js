// Cuts a name to fit, as src/text/shorten.h describes. This comes before script.js in the picture.
/* exported shortenName */
"use strict";

const NO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}\u1160-\u11ff]/u;
const DOUBLE_WIDTH =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3ffff}\p{Emoji_Presentation}]/u;
const NAME_TOKENS = /operator(?:<=>|<<?|>>?)|->|::(?![{$<]|operator\(\)|_FUN)|[<>(){}]/g;
const SHORT_ARGUMENTS = 6;
const CUT = "..";

/**
 * As wcwidth counts, but for rare characters.
 * @param {string} text
 */
function columnsOf(text) {
  if (/^[ -~]*$/.test(text)) return text.length;
  let columns = 0;
  for (const character of text)
    if (!NO_WIDTH.test(character)) columns += DOUBLE_WIDTH.test(character) ? 2 : 1;
  return columns;
}

/**
 * The longest start of `text` that fits.
 * @param {string} text
 * @param {number} columns
 */
function fitStart(text, columns) {
  let length = 0;
  for (const character of text) {
    columns -= columnsOf(character);
    if (columns < 0) break;
    length += character.length;
  }
  return text.slice(0, length);
}

/**
 * Where each long list of template arguments starts and ends, and where each inner scope starts.
 * @param {string} name
 */
function outlineOf(name) {
  const [lists, scopes] = [/** @type {[number, number][]} */ ([]), /** @type {number[]} */ ([])];
  let [depth, listDepth, listStart] = [0, 0, 0];
  for (const { 0: token = "", index = 0 } of name.matchAll(NAME_TOKENS)) {
    if (token === "::" && depth === 0) scopes.push(index + token.length);
    if (token === "<" && index > 0 && listStart === 0) [listStart, listDepth] = [index + 1, depth];
    depth += Number("<({".includes(token)) - Number(">)}".includes(token));
    if (listStart > 0 && depth === listDepth) {
      if (index - listStart > SHORT_ARGUMENTS) lists.push([listStart, index]);
      listStart = 0;
    }
  }
  return { lists, scopes };
}

/**
 * @param {string} name
 * @param {number} columns
 */
function cutArguments(name, columns) {
  const { lists } = outlineOf(name);
  let spare = columns - columnsOf(name);
  for (const list of lists) spare += columnsOf(name.slice(...list)) - CUT.length;
  const share = Math.max(0, Math.floor(spare / lists.length));
  for (const [start, end] of lists.reverse()) {
    const list = name.slice(start, end);
    if (columnsOf(list) > share + CUT.length)
      name = name.slice(0, start) + fitStart(list, share) + CUT + name.slice(end);
  }
  return name;
}

/**
 * @param {string} text
 * @param {number} columns
 */
function shortenName(text, columns) {
  if (columnsOf(text) <= columns) return text;
  const name = cutArguments(text, columns);
  if (columnsOf(name) <= columns) return name;
  let own = name;
  for (const start of outlineOf(name).scopes) {
    own = name.slice(start);
    if (columnsOf(own) <= columns - CUT.length) return CUT + own;
  }
  return columnsOf(own) <= columns ? own : fitStart(own, columns - CUT.length) + CUT;
}
