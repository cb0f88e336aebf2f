// How to read this: a short guide for someone's first flame graph.

import type { ComponentChildren } from "preact";

import { Section, Sheet } from "../document";
import type { View } from "../view";
import "./guide.css";
import * as pictures from "./pictures";

interface LessonProps {
  readonly title: string;
  readonly picture: ComponentChildren;
  readonly children: ComponentChildren;
}

function Lesson({ title, picture, children }: LessonProps) {
  return (
    <article class="lesson">
      {picture}
      <h3>{title}</h3>
      <p>{children}</p>
    </article>
  );
}

const flameGraph = (
  <Section title="A flame graph">
    <div class="lessons">
      <Lesson title="A profiler takes samples" picture={pictures.samplesPicture}>
        Many times a second it notes which function is running, and which ones called it. That list
        is a stack. Each function here stands on its caller.
      </Lesson>
      <Lesson title="Width is cost" picture={pictures.mergedPicture}>
        Sort the stacks and join equal neighbours, and you have a flame graph. A box is as wide as
        its share of the samples. Left to right is not time, and a wide box may be one long call or
        a million short ones.
      </Lesson>
      <Lesson title="Self and total" picture={pictures.selfPicture}>
        A function's total includes all that it calls. The part with nothing on top is its own code,
        called self. A wide, bare top is where the work is done; height alone means nothing.
      </Lesson>
    </div>
  </Section>
);

const otherViews = (
  <Section title="Waiting, time and change">
    <div class="lessons">
      <Lesson title="Waiting is time too" picture={pictures.waitingPicture}>
        A CPU profile leaves out threads that wait for a lock, a disk or a timer. If the program
        takes longer than its CPU time explains, record it with <code>--wall</code>.
      </Lesson>
      <Lesson title="The heat map shows when" picture={pictures.heatPicture}>
        A column is a second, and each cell a moment of it. Work that repeats makes stripes, and a
        stall makes a gap. Drag over either to see what ran then.
      </Lesson>
      <Lesson title="Only real change has colour" picture={pictures.changePicture}>
        No two runs are alike, so a comparison takes several of each side, and colours only what
        differs by more than they do among themselves. An interval is the range in which the true
        change probably lies.
      </Lesson>
    </div>
  </Section>
);

const steps = (
  <Section title="Finding what is slow">
    <ol class="steps">
      <li>
        <strong>Check the Overview.</strong> Lost samples, missing names or a machine that was short
        of something make all else doubtful.
      </li>
      <li>
        <strong>Follow the widest boxes</strong> to the first function that is yours. Click a box to
        zoom. Making it free would save its width, and no more.
      </li>
      <li>
        <strong>Look from the other end.</strong> A function that is called from many places is cut
        into slivers. Search for it, or turn the graph bottom-up, to see it whole.
      </li>
      <li>
        <strong>Narrow the selection.</strong> Time, threads and metric apply to every view. The
        address keeps them, so Back works and a link shows others what you see.
      </li>
      <li>
        <strong>Change one thing, and measure.</strong>{" "}
        <code>scorch ab -o changes.html ./old ./new</code> says whether it helped.
      </li>
    </ol>
  </Section>
);

export const guideView: View = {
  id: "guide",
  title: "How to read this",
  isShown: () => true,
  ignoresSelection: true,
  Component: () => (
    <Sheet>
      {flameGraph}
      {otherViews}
      {steps}
    </Sheet>
  ),
};
