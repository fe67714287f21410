#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstring>

#include "binding.hpp"

namespace reelfeed::python {
namespace {

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == DType::uint8      ? Code::UInt
                    : dtype == DType::int64    ? Code::Int
                    : dtype == DType::bfloat16 ? Code::Bfloat
                                               : Code::Float;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

nb::ndarray<nb::array_api> export_tensor(nb::pointer_and_handle<Tensor> self) {
  const Tensor& tensor = *self.p;
  const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
  const bool host = tensor.device == Tensor::kHost;
  return {tensor.data<void>(),
          shape.size(),
          shape.data(),
          self.h,
          nullptr,
          dlpack_type(tensor.dtype),
          host ? nb::device::cpu::value : nb::device::cuda::value,
          host ? 0 : tensor.device};
}

/// The memory from row `first` on, in another shape.
Tensor view_of(const Tensor& tensor, std::int64_t first, std::vector<std::int64_t> shape) {
  Tensor view{nullptr, std::move(shape), tensor.dtype, tensor.device};
  const std::size_t offset = first > 0 ? tensor.bytes() / tensor.shape.at(0) * first : 0;
  if (offset + view.bytes() > tensor.bytes())
    throw nb::index_error("the view reaches outside the tensor");
  view.memory = {tensor.memory, tensor.data() + offset};
  return view;
}

Tensor from_bytes(const nb::bytes& bytes, std::vector<std::int64_t> shape, DType dtype) {
  Tensor tensor = Tensor::empty(std::move(shape), dtype);
  if (bytes.size() != tensor.bytes()) throw UsageError("the bytes do not fit the shape");
  std::memcpy(tensor.data(), bytes.data(), bytes.size());
  return tensor;
}

}  // namespace

std::optional<DType> dtype_from_dlpack(std::uint8_t code, std::uint8_t bits) {
  for (const DType dtype : {DType::uint8, DType::float16, DType::bfloat16, DType::float32,
                            DType::float64, DType::int64}) {
    if (dlpack_type(dtype) == nb::dlpack::dtype{code, bits, 1}) return dtype;
  }
  return std::nullopt;
}

FunctionResult import_frames(nb::handle capsule) {
  const auto array = std::make_shared<nb::ndarray<nb::ro>>();
  if (!nb::try_cast(capsule, *array, false))
    throw UsageError("fn returned a tensor that cannot be read");
  constexpr std::array kTypes{DType::uint8, DType::float16, DType::bfloat16, DType::float32};
  const auto* dtype = std::ranges::find(kTypes, array->dtype(), dlpack_type);
  if (dtype == kTypes.end()) {
    throw UsageError(
        std::string("fn must return uint8, float16, bfloat16 or float32") +
        (array->dtype() == dlpack_type(DType::float64) ? ", and returned float64" : ""));
  }
  const int place = array->device_type();
  const bool host = place == nb::device::cpu::value || place == nb::device::cuda_host::value;
  if (!host && place != nb::device::cuda::value)
    throw UsageError("fn returned a tensor on an unknown device");
  FunctionResult result{{{array, const_cast<void*>(array->data())},
                         {array->shape_ptr(), array->shape_ptr() + array->ndim()},
                         *dtype,
                         host ? Tensor::kHost : array->device_id()}};
  std::copy_n(array->stride_ptr(), std::min<std::size_t>(array->ndim(), 4),
              result.strides.emplace().begin());
  return result;
}

void bind_tensor(nb::module_& module) {
  nb::enum_<DType>(module, "DType")
      .value("uint8", DType::uint8)
      .value("float16", DType::float16)
      .value("bfloat16", DType::bfloat16)
      .value("float32", DType::float32)
      .value("float64", DType::float64)
      .value("int64", DType::int64);
  nb::class_<Tensor>(module, "Tensor")
      .def_ro("shape", &Tensor::shape)
      .def_ro("dtype", &Tensor::dtype)
      .def_ro("device", &Tensor::device)
      .def("export", export_tensor)
      .def("view", view_of)
      .def("to_host", &Tensor::to_host, WithoutGil())
      .def("to_bytes",
           [](const Tensor& tensor) {
             const Tensor host = tensor.to_host();
             return nb::bytes(host.data(), host.bytes());
           })
      .def_static("from_bytes", from_bytes);
}

}  // namespace reelfeed::python
