// A component imports its style sheet; esbuild gathers them all into one.
declare module "*.css";
