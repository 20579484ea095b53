import { messageOf, Refusal } from '../../../protocol/errors'
import { KeyedLock } from '../../../system/keyed-lock'
import type { Core } from '../../app/core'
import type { Command, CommandOutcome } from '../../store/commands'

const STOPS = ['stop', 'interrupt']

/** Carries out each command in the engine that drives its tree, one at a time for each tree. */
export class Relay {
  private readonly lock = new KeyedLock()
  private readonly serving = new Set<number>()

  constructor(
    private readonly core: Core,
    private readonly execute: (command: Command) => unknown,
    private readonly closing: AbortSignal,
  ) {}

  async submit(tree: string, command: Command): Promise<unknown> {
    const release = this.core.ownership.hold(tree)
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
    const waiting = this.core.store.commands.waitingFor(this.core.ownership.engine)
    await Promise.all(
      waiting
        .filter(({ id }) => !this.serving.has(id))
        .map(({ id, tree, ...command }) => this.serve(id, tree, command)),
    )
  }

  private async carryOut(tree: string, command: Command): Promise<unknown> {
    const { store, ownership } = this.core
    for (;;) {
      const row = await store.write(() => (ownership.claim(tree) ? null : store.commands.add(tree, command)))
      if (row === null) return this.execute(command)
      const outcome = await this.outcomeOf(row)
      if (outcome === 'dropped') continue
      await store.write(() => store.commands.remove(row))
      if ('refusal' in outcome) throw new Refusal(outcome.refusal)
      return outcome.value
    }
  }

  private async serve(id: number, tree: string, command: Command): Promise<void> {
    const { store, ownership } = this.core
    const release = ownership.hold(tree)
    this.serving.add(id)
    try {
      const outcome = await this.submit(tree, command).then(
        (value) => ({ value }),
        (error) => ({ refusal: messageOf(error) }),
      )
      await store.write(() => store.commands.settle(id, outcome))
    } finally {
      this.serving.delete(id)
      release()
    }
  }

  private outcomeOf(row: number): Promise<CommandOutcome | 'dropped'> {
    return this.core.signals.until(`command ${row}`, () => this.core.store.commands.outcomeOf(row), this.closing)
  }
}
