// An answer from the server that keeps up with a question that changes.
import { batch, computed, type ReadonlySignal, signal } from "@preact/signals";
import { address, asRefusal, isPassing, type Parameters, type Refusal, request } from "../api";
import { generation, watchRun } from "./run";

export interface Followed<Question, Answer> {
  /** The latest that came, which may be to an earlier question. */
  latest: ReadonlySignal<{ question: Question; answer: Answer } | null>;
  /** The answer to the question as it is now. */
  current: ReadonlySignal<Answer | null>;
  refusal: ReadonlySignal<Refusal | null>;
  waiting: ReadonlySignal<boolean>;
}

/**
 * A superseded request is aborted, but only once it is `patience` milliseconds old. Otherwise a steady drag, which changes the
 * question with every frame, would never see an answer. Requests are also at least half of that apart.
 */
export function follow<Question extends Parameters, Answer>(
  name: string,
  ask: () => Question | null,
  patience = 150,
): Followed<Question, Answer> {
  const question = computed(ask);
  const key = computed(() => (question.value ? `${generation.value} ${JSON.stringify(question.value)}` : ""));
  const latest = signal<{ question: Question; answer: Answer } | null>(null);
  const settled = signal<{ key: string; refusal: Refusal | null }>({ key: "", refusal: null });
  let flight: AbortController | null = null;
  let sentAt = Number.NEGATIVE_INFINITY;
  let timer = 0;

  function sendIn(delay: number): void {
    clearTimeout(timer);
    timer = setTimeout(send, delay);
  }

  function sendSoon(): void {
    sendIn(Math.max(sentAt + (flight ? patience : patience / 2) - performance.now(), 0));
  }

  async function send(): Promise<void> {
    flight?.abort();
    flight = null;
    const [asked, askedKey] = [question.value, key.value];
    if (!asked || askedKey === settled.value.key) return;
    const controller = new AbortController();
    [flight, sentAt] = [controller, performance.now()];
    let answer: Answer | null = null;
    let refusal: Refusal | null = null;
    try {
      answer = await (await request(address(`api/${name}`, asked), { signal: controller.signal })).json();
    } catch (error) {
      refusal = asRefusal(error);
    }
    if (controller.signal.aborted) return;
    flight = null;
    if (refusal && isPassing(refusal)) {
      setTimeout(watchRun, 300);
      sendIn(1500);
      return;
    }
    batch(() => {
      latest.value = answer === null ? null : { question: asked, answer };
      settled.value = { key: askedKey, refusal };
    });
    if (key.value !== askedKey) sendSoon();
  }

  key.subscribe(sendSoon);
  const isSettled = computed(() => key.value !== "" && key.value === settled.value.key);
  return {
    latest,
    current: computed(() => (isSettled.value ? (latest.value?.answer ?? null) : null)),
    refusal: computed(() => (isSettled.value ? settled.value.refusal : null)),
    waiting: computed(() => key.value !== "" && !isSettled.value),
  };
}
