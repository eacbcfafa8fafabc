#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Throng
{
    /// <summary>Strings as C has them: UTF-8, with a zero byte at the end.</summary>
    internal static unsafe class Utf8
    {
        /// <summary>The room that the library's structs have for a field's name.</summary>
        public const int NameCapacity = 72;

        /// <summary>Allocates only if the text does not fit in scratch.</summary>
        public static Span<byte> Encode(string text, Span<byte> scratch)
        {
            int length = Encoding.UTF8.GetByteCount(text);
            if (text.Contains('\0'))
                throw new ArgumentException("A string for the library must not hold a zero character.");
            Span<byte> bytes = length < scratch.Length ? scratch.Slice(0, length + 1) : new byte[length + 1];
            Encoding.UTF8.GetBytes(text.AsSpan(), bytes);
            bytes[length] = 0;
            return bytes;
        }

        public static string Decode(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text);
    }
}
