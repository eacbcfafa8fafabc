#nullable enable
using System;

namespace Throng
{
    /// <summary>The result of a call into the library. Errors are negative, and later releases may add more.</summary>
    public enum Status
    {
        Ok = 0,
        None = 1,
        Joining = 2,
        Argument = -1,
        Handle = -2,
        Buffer = -3,
        State = -4,
        /// <summary>No server answered in time.</summary>
        Unreachable = -5,
        /// <summary>The peer was turned away for good. <see cref="Peer.ThrowIfClosed"/> says why.</summary>
        Closed = -6,
        /// <summary>A message, action or field is over its limit.</summary>
        TooLarge = -7,
        /// <summary>Too much is waiting to be sent. Try again later.</summary>
        QueueFull = -8,
        /// <summary>The player has gone, is blocked, or was never known.</summary>
        NoPlayer = -9,
        /// <summary>Only the server may write the field.</summary>
        ReadOnly = -10,
        /// <summary>A file or a socket failed.</summary>
        System = -11,
        /// <summary>A bug in the library. The message has a stack trace.</summary>
        Internal = -12,
        /// <summary>This and all below it are the server's refusals.</summary>
        Refused = -100,
        WrongKey = -101,
        Protocol = -102,
        GameVersion = -103,
        ServerFull = -104,
        RoomFull = -105,
        Token = -106,
        Banned = -107,
        /// <summary>There are too many players at this address.</summary>
        TooMany = -108,
        /// <summary>The server's own game code said no.</summary>
        ByGame = -109,
        Kicked = -110,
        /// <summary>The same identity joined from elsewhere.</summary>
        Replaced = -111,
        OtherRefusal = -112,
        /// <summary>This address joins too often. Try again shortly.</summary>
        AddressRate = -113,
        /// <summary>This identity joins this room too often. Try again shortly.</summary>
        IdentityRate = -114,
        /// <summary>The room holds a player with this ID and another key.</summary>
        IdTaken = -115,
    }

    /// <summary>A failure of the library. A bad argument is an <see cref="ArgumentException"/> instead.</summary>
    public class ThrongException : Exception
    {
        public ThrongException(Status status, string message) : base(message) => Status = status;

        public Status Status { get; }
    }

    /// <summary>The server has turned the player away. The message is fit to show.</summary>
    public sealed class RefusedException : ThrongException
    {
        public RefusedException(Status status, string message) : base(status, message) { }
    }

    internal static class StatusExtensions
    {
        /// <summary>Throws for an error. The message is kept by thread, so this must follow the call at once.</summary>
        public static Status Check(this Status status) => status switch
        {
            >= Status.Ok => status,
            Status.Argument or Status.State => throw new ArgumentException(Library.LastError()),
            Status.Handle => throw new ObjectDisposedException(nameof(Peer)),
            <= Status.Refused => throw new RefusedException(status, Library.LastError()),
            _ => throw new ThrongException(status, Library.LastError()),
        };

        /// <summary>Whether the call found what it was asked for.</summary>
        public static bool Found(this Status status) => status.Check() == Status.Ok;

        /// <summary>False for the two failures that any frame may meet: a player who has just gone, and a full queue.</summary>
        public static bool Accepted(this Status status) => status is not (Status.NoPlayer or Status.QueueFull) && status.Found();
    }
}
