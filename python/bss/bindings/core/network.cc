// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream.h"

#include <gnuradio/bss/core/network.h>

namespace
{

using signals = py::array_t<std::complex<float>, py::array::c_style | py::array::forcecast>;

struct trainer {
    std::unique_ptr<bss_trainer, void (*)(bss_trainer*)> handle{nullptr, bss_trainer_destroy};

    trainer(const signals& inputs, const signals& targets, const py::dict& options)
    {
        if (inputs.ndim() != 3 || targets.ndim() != 3 || inputs.shape(0) != targets.shape(0) ||
            inputs.shape(2) != targets.shape(2)) {
            throw std::invalid_argument(
                "expected mixtures x channels x samples, and mixtures x sources x samples");
        }
        const auto settings = to_settings(options);
        const auto list = gr::bss::core_settings(settings);
        bss_trainer_config config{};
        config.mixtures = inputs.shape(0);
        config.channels = inputs.shape(1);
        config.sources = targets.shape(1);
        config.frames = inputs.shape(2);
        config.inputs = reinterpret_cast<const float*>(inputs.data());
        config.targets = reinterpret_cast<const float*>(targets.data());
        config.settings = list.data();
        config.setting_count = list.size();
        bss_trainer* created = nullptr;
        gr::bss::checked(bss_trainer_create, &config, &created);
        handle.reset(created);
    }

    py::bytes save() const
    {
        std::string file(bss_trainer_save(handle.get(), nullptr), 0);
        bss_trainer_save(handle.get(), reinterpret_cast<uint8_t*>(file.data()));
        return file;
    }
};

const binding network_part([](py::module_& module) {
    py::class_<bss_training>(module, "TrainingProgress")
        .def_readonly("best_epoch", &bss_training::best_epoch)
        .def_readonly("training_db", &bss_training::training_db)
        .def_readonly("validation_db", &bss_training::validation_db)
        .def_readonly("finished", &bss_training::finished);
    py::class_<trainer>(module, "Trainer")
        .def(py::init<const signals&, const signals&, const py::dict&>())
        .def(
            "epoch", [](trainer& self) { return bss_trainer_epoch(self.handle.get()); },
            py::call_guard<py::gil_scoped_release>())
        .def("test", [](trainer& self) { return bss_trainer_test(self.handle.get()); })
        .def("save", &trainer::save);
    module.def("trainer_options", [] { return describe_options(bss_trainer_options()); });
});

} // namespace
