// The overlay that lists the keys.

import { useLayoutEffect, useRef } from "preact/hooks";

import type { KeyHelp, View } from "../views/view";

interface Props {
  readonly views: readonly View[];
  readonly version: string;
  readonly onClose: () => void;
}

function KeyList({ title, keys }: { title: string; keys: readonly KeyHelp[] }) {
  return (
    <section>
      <h3>{title}</h3>
      <dl>
        {keys.map(([names, does]) => (
          <>
            <dt>
              {names.split(" ").map((name) => (
                <kbd>{name}</kbd>
              ))}
            </dt>
            <dd>{does}</dd>
          </>
        ))}
      </dl>
    </section>
  );
}

export function Help({ views, version, onClose }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => ref.current?.showModal(), []);
  const close = () => ref.current?.close();
  const everywhere: KeyHelp[] = [
    [`1–${views.length}`, "go to a view"],
    ["/", "search"],
    ["[ ]", "move the selected time"],
    ["x", "clear the selection"],
    ["t", "light or dark"],
    ["?", "this help"],
  ];
  return (
    <dialog
      ref={ref}
      class="help"
      aria-label="Keyboard help"
      onClose={onClose}
      onClick={(event) => event.target === ref.current && close()}
    >
      <div class="toolbar">
        <h2>Keys</h2>
        <span class="spacer" />
        <span class="muted">scorch {version}</span>
        <button onClick={close}>Close</button>
      </div>
      <div class="help-lists">
        <KeyList title="Everywhere" keys={everywhere} />
        {views.map(({ title, keys }) => keys && <KeyList title={title} keys={keys} />)}
      </div>
    </dialog>
  );
}
