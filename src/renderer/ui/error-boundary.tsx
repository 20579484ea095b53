import { TriangleAlert } from 'lucide-react'
import { Component, type ReactNode } from 'react'
import { messageOf } from '../../protocol/errors'
import { Button } from './button'
import { EmptyState } from './page'

/** Keeps a defect in one part of the window from blanking the rest. A new `key` clears it. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { problem: string | null }> {
  override state = { problem: null }

  static getDerivedStateFromError(error: unknown) {
    return { problem: messageOf(error) }
  }

  override render() {
    if (this.state.problem === null) return this.props.children
    return (
      <div role="alert" className="flex h-full">
        <EmptyState icon={TriangleAlert} title="This part of the window could not be shown">
          <p>Your agents are not affected, and nothing is lost.</p>
          <code className="text-sm">{this.state.problem}</code>
          <Button onClick={() => location.reload()}>Reload the window</Button>
        </EmptyState>
      </div>
    )
  }
}
