import { messageOf, Refusal } from '../../../protocol/errors'
import { KeyedLock } from '../../../system/keyed-lock'
import type { Command, CommandOutcome } from '../../store/commands'
import type { Signals } from '../../store/signals'
import type { Store } from '../../store/store'
import type { Ownership } from './ownership'

const STOPS = ['stop', 'interrupt']

/** Carries out each command in the engine that drives its tree, one at a time for each tree. */
export class Relay {
  private readonly lock = new KeyedLock()
  private readonly serving = new Set<number>()

  constructor(
    private readonly parts: { store: Store; signals: Signals; ownership: Ownership },
    private readonly execute: (command: Command) => unknown,
    private readonly closing: AbortSignal,
  ) {}

  async submit(tree: string, command: Command): Promise<unknown> {
    const release = this.parts.ownership.hold(tree)
    try {
      // Stopping does not wait behind a slow command. It is repeated after it, to stop what that began.
      const early = STOPS.includes(command.name) && this.lock.isHeld(tree) && this.carryOut(tree, command)
      const [value] = await Promise.all([this.lock.run(tree, () => this.carryOut(tree, command)), early])
      return value
    } finally {
      release()
    }
  }

  /** Takes up what other processes have left for this engine. */
  async serveWaiting(): Promise<void> {
    const waiting = this.parts.store.commands.waitingFor(this.parts.ownership.engine)
    await Promise.all(
      waiting
        .filter(({ id }) => !this.serving.has(id))
        .map(({ id, tree, ...command }) => this.serve(id, tree, command)),
    )
  }

  private async carryOut(tree: string, command: Command): Promise<unknown> {
    const { store, ownership } = this.parts
    for (;;) {
      const row = await store.write((tx) => (ownership.claim(tx, tree) ? null : tx.commands.add(tree, command)))
      if (row === null) return this.execute(command)
      const outcome = await this.outcomeOf(row)
      if (outcome === 'dropped') continue
      await store.write((tx) => tx.commands.remove(row))
      if ('refusal' in outcome) throw new Refusal(outcome.refusal)
      return outcome.value
    }
  }

  private async serve(id: number, tree: string, command: Command): Promise<void> {
    const { store, ownership } = this.parts
    const release = ownership.hold(tree)
    this.serving.add(id)
    try {
      const outcome = await this.submit(tree, command).then(
        (value) => ({ value }),
        (error) => ({ refusal: messageOf(error) }),
      )
      await store.write((tx) => tx.commands.settle(id, outcome))
    } finally {
      this.serving.delete(id)
      release()
    }
  }

  private outcomeOf(row: number): Promise<CommandOutcome | 'dropped'> {
    return this.parts.signals.until(`command ${row}`, () => this.parts.store.commands.outcomeOf(row), this.closing)
  }
}
