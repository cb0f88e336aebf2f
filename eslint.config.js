import { SourceMap } from "node:module";

import js from "@eslint/js";
import { transformSync } from "esbuild";
import globals from "globals";

// No parser for ESLint works with TypeScript 7, so ESLint sees the code with its types removed.
let sourceMap;
const withoutTypes = {
  preprocess(text) {
    const { code, map } = transformSync(text, { loader: "tsx", jsx: "automatic", sourcemap: true });
    sourceMap = new SourceMap(JSON.parse(map));
    return [code];
  },
  postprocess([messages]) {
    return messages.map((message) => {
      const place = sourceMap.findEntry(message.line - 1, message.column - 1);
      return { ...message, line: place.originalLine + 1, column: place.originalColumn + 1 };
    });
  },
};

// Names in a profile are anyone's text, and must never be parsed as markup.
const markupSinks = {
  selector: "Identifier[name=/^(dangerouslySetInnerHTML|(inner|outer|insertAdjacent)HTML)$/]",
  message: "Build elements instead of parsing markup.",
};

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["src/**"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["web/bundle.js"], languageOptions: { globals: globals.node } },
  {
    files: ["tests/**", "bench/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
  {
    files: ["web/**/*.{ts,tsx}"],
    processor: withoutTypes,
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-syntax": ["error", markupSinks] },
  },
];
