#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Throng
{
    /// <summary>One player in one room. Others see it from its first <see cref="SetState"/> on.</summary>
    /// <remarks>Any method may be called from any thread. But one that returns a span, or an event's
    /// data, lends a buffer that its next call fills again, so keep each of those to one thread.</remarks>
    public sealed partial class Peer : IDisposable
    {
        private static readonly TimeSpan JoinPoll = TimeSpan.FromMilliseconds(5);

        // The library never uses a handle twice, so a call that races with closing fails cleanly.
        private readonly ulong handle;

        private Peer(ulong handle) => this.handle = handle;

        ~Peer() => _ = Native.throng_close(handle);

        /// <summary>Joins a room, and holds no thread while it waits.</summary>
        /// <exception cref="RefusedException">The server said no.</exception>
        /// <exception cref="ThrongException">No server answered, or a file or the socket failed.</exception>
        public static async Task<Peer> JoinAsync(PeerConfig config, CancellationToken cancellation = default)
        {
            cancellation.ThrowIfCancellationRequested();
            var peer = new Peer(config.Open(wait: false));
            try
            {
                while (Native.throng_check(peer.handle).Check() == Status.Joining)
                    await Task.Delay(JoinPoll, cancellation).ConfigureAwait(false);
                return peer;
            }
            catch
            {
                peer.Dispose();
                throw;
            }
        }

        /// <summary>Like <see cref="JoinAsync"/>, but it blocks.</summary>
        public static Peer Join(PeerConfig config) => new(config.Open(wait: true));

        /// <summary>Throws if the server has turned this peer away. A silent server is no error.</summary>
        public void ThrowIfClosed() => Native.throng_check(handle).Check();

        /// <summary>Leaves the room, and throws if the recording could not be written.</summary>
        public void Close()
        {
            Status status = Native.throng_close(handle);
            if (status != Status.Handle) status.Check();
        }

        /// <summary>Like <see cref="Close"/>, but it never throws.</summary>
        public void Dispose()
        {
            _ = Native.throng_close(handle);
            GC.SuppressFinalize(this);
        }
    }
}
