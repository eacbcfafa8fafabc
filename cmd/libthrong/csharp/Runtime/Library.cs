#nullable enable
using System;

namespace Throng
{
    /// <summary>The sizes that the library allows, in bytes unless they count players.</summary>
    public static class Limits
    {
        public const int MaxTargets = 8;
        public const int MaxHorizon = 1000;
        public const int MaxExtra = 16;
        public const int MaxAction = 64;
        public const int MaxUnreliable = 1000;
        public const int MaxName = 64;
        public const int MaxProfile = 256;
        public const int MaxMessage = 65536;
        public const int Channels = 8;
        internal const int KeySize = 44;
        internal const int IdentitySize = 128;
    }

    /// <summary>What the library does without a peer.</summary>
    public static unsafe class Library
    {
        private delegate nuint CopyText(byte* buffer, nuint capacity);

        public static string Version => Read(Native.throng_version);

        /// <summary>Gives the ID and the public key of an identity file, which it makes if it is missing.
        /// A game sends the key to its backend for a token that is bound to it.</summary>
        public static (Id Id, string PublicKey) LoadIdentity(string path)
        {
            Id id;
            byte* key = stackalloc byte[Limits.KeySize];
            fixed (byte* text = Utf8.Encode(path, default)) Native.throng_load_identity(text, &id, key, Limits.KeySize).Check();
            return (id, Utf8.Decode(key));
        }

        /// <summary>Generates an identity for a game that stores it itself. Whoever has it is that player.</summary>
        public static string NewIdentity()
        {
            byte* text = stackalloc byte[Limits.IdentitySize];
            Native.throng_new_identity(text, Limits.IdentitySize).Check();
            return Utf8.Decode(text);
        }

        /// <summary>Like <see cref="LoadIdentity"/>, for what <see cref="NewIdentity"/> gave.</summary>
        public static (Id Id, string PublicKey) ParseIdentity(string identity)
        {
            Id id;
            byte* key = stackalloc byte[Limits.KeySize];
            fixed (byte* text = Utf8.Encode(identity, default)) Native.throng_parse_identity(text, &id, key, Limits.KeySize).Check();
            return (id, Utf8.Decode(key));
        }

        internal static string LastError() => Read(Native.throng_last_error);

        private static string Read(CopyText copy)
        {
            var buffer = new byte[(int)copy(null, 0) + 1];
            fixed (byte* text = buffer)
            {
                copy(text, (nuint)buffer.Length);
                return Utf8.Decode(text);
            }
        }
    }
}
